import java.io.IOException;
import java.net.URI;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FSDataInputStream;
import org.apache.hadoop.fs.FSDataOutputStream;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;

/**
 * Times calls through Hadoop's client: MetaBench URI[,URI...] CALLERS CALLS ROUNDS. The file systems take turns, and each
 * round prints "OPERATION seconds N..." with a time for each. Files of 4 KiB are written and read a sixteenth as often.
 */
public class MetaBench {
  interface Operation {
    boolean on(FileSystem fs, Path p) throws IOException;
  }

  static final List<FileSystem> systems = new ArrayList<>();
  static int callers, round;

  public static void main(String[] args) throws Exception {
    for (String uri : args[0].split(",")) systems.add(FileSystem.get(URI.create(uri), new Configuration()));
    callers = Integer.parseInt(args[1]);
    int calls = Integer.parseInt(args[2]);
    for (round = 0; round < Integer.parseInt(args[3]); round++) {
      compare("mkdir", calls, (fs, p) -> fs.mkdirs(p.suffix(".d")));
      compare("create", calls, (fs, p) -> {
        fs.create(p).close();
        return true;
      });
      compare("stat", calls, (fs, p) -> fs.getFileStatus(p).isFile());
      compare("rename", calls, (fs, p) -> fs.rename(p, p.suffix(".r")));
      compare("delete", calls, (fs, p) -> fs.delete(p.suffix(".r"), false));
      compare("write", calls / 16, (fs, p) -> {
        try (FSDataOutputStream out = fs.create(p)) {
          out.write(contents(p));
        }
        return true;
      });
      compare("read", calls / 16, (fs, p) -> {
        byte[] expected = contents(p), got = new byte[expected.length];
        try (FSDataInputStream in = fs.open(p)) {
          in.readFully(got);
          return Arrays.equals(got, expected) && in.read() < 0;
        }
      });
    }
    for (FileSystem fs : systems) fs.delete(new Path("/metabench"), true);
  }

  static byte[] contents(Path p) {
    return Arrays.copyOf(p.toString().getBytes(), 4096);
  }

  static void compare(String name, int calls, Operation operation) throws Exception {
    System.out.println(name + " " + Crowd.inTurns(systems.size(), round, system -> Crowd.time(callers, caller -> {
      Path dir = new Path("/metabench/" + round + "/" + caller);
      for (int i = 0; i < calls / callers; i++) {
        if (!operation.on(systems.get(system), new Path(dir, "f" + i))) throw new IOException(name + " has failed in " + dir);
      }
    })));
  }
}
