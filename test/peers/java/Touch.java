import java.net.URI;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;

/** Fills a directory with empty files: Touch URI DIR FILES. */
public class Touch {
  public static void main(String[] args) throws Exception {
    FileSystem fs = FileSystem.get(URI.create(args[0]), new Configuration());
    int callers = 32, files = Integer.parseInt(args[2]);
    Crowd.time(callers, caller -> {
      for (int i = caller; i < files; i += callers) fs.create(new Path(args[1], String.format("part-%07d", i))).close();
    });
  }
}
