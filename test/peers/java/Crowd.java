import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;

/** Callers that work at once, for the benchmarks. */
class Crowd {
  interface Work {
    void by(int caller) throws Exception;
  }

  interface Turn {
    double on(int system) throws Exception;
  }

  /** Returns the seconds until the last caller has finished. */
  static double time(int callers, Work work) throws Exception {
    List<Callable<Void>> all = new ArrayList<>();
    for (int i = 0; i < callers; i++) {
      int caller = i;
      all.add(() -> {
        work.by(caller);
        return null;
      });
    }
    ExecutorService pool = Executors.newFixedThreadPool(callers);
    try {
      long start = System.nanoTime();
      for (Future<Void> done : pool.invokeAll(all)) done.get();
      return (System.nanoTime() - start) / 1e9;
    } finally {
      pool.shutdown();
    }
  }

  /** Returns "seconds N...", with a time for each system. The order changes by round, since whichever goes later finds the JVM warmer. */
  static String inTurns(int systems, int round, Turn turn) throws Exception {
    String[] seconds = new String[systems];
    for (int i = 0; i < systems; i++) {
      int system = (round + i) % systems;
      seconds[system] = String.valueOf(turn.on(system));
    }
    return "seconds " + String.join(" ", seconds);
  }
}
