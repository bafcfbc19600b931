import java.io.IOException;
import java.net.URI;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;

/** Times namespace calls through Hadoop's client, printing "OPERATION seconds N": MetaBench URI CALLERS CALLS ROUNDS. */
public class MetaBench {
  interface Operation {
    boolean on(Path p) throws IOException;
  }

  static int callers, calls;

  public static void main(String[] args) throws Exception {
    FileSystem fs = FileSystem.get(URI.create(args[0]), new Configuration());
    callers = Integer.parseInt(args[1]);
    calls = Integer.parseInt(args[2]);
    for (int round = 0; round < Integer.parseInt(args[3]); round++) {
      time(round, "mkdir", p -> fs.mkdirs(p.suffix(".d")));
      time(round, "create", p -> {
        fs.create(p).close();
        return true;
      });
      time(round, "stat", p -> fs.getFileStatus(p).isFile());
      time(round, "rename", p -> fs.rename(p, p.suffix(".r")));
      time(round, "delete", p -> fs.delete(p.suffix(".r"), false));
    }
    fs.delete(new Path("/metabench"), true);
  }

  static void time(int round, String name, Operation operation) throws Exception {
    List<Callable<Void>> work = new ArrayList<>();
    for (int caller = 0; caller < callers; caller++) {
      Path dir = new Path("/metabench/" + round + "/" + caller);
      work.add(() -> {
        for (int i = 0; i < calls / callers; i++) {
          if (!operation.on(new Path(dir, "f" + i))) throw new IOException(name + " has failed in " + dir);
        }
        return null;
      });
    }
    ExecutorService pool = Executors.newFixedThreadPool(callers);
    try {
      long start = System.nanoTime();
      for (Future<Void> done : pool.invokeAll(work)) done.get();
      System.out.println(name + " seconds " + (System.nanoTime() - start) / 1e9);
    } finally {
      pool.shutdown();
    }
  }
}
