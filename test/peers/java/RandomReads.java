import java.io.IOException;
import java.net.URI;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Paths;
import java.util.Arrays;
import java.util.SplittableRandom;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FSDataInputStream;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;

/**
 * Reads 4 KiB at a time from anywhere in one open file, and compares them with a local copy: RandomReads URI[,URI...] PATH LOCAL
 * READERS READS ROUNDS. Each round prints "seconds N..." with a time for each file system.
 */
public class RandomReads {
  public static void main(String[] args) throws Exception {
    String[] uris = args[0].split(",");
    int readers = Integer.parseInt(args[3]), reads = Integer.parseInt(args[4]) / readers;
    FileChannel original = FileChannel.open(Paths.get(args[2]));
    for (int i = 0; i < Integer.parseInt(args[5]); i++) {
      int round = i;
      System.out.println(Crowd.inTurns(uris.length, round, system -> {
        try (FSDataInputStream file = FileSystem.get(URI.create(uris[system]), new Configuration()).open(new Path(args[1]))) {
          return Crowd.time(readers, reader -> compare(new SplittableRandom(round * readers + reader), reads, file, original));
        }
      }));
    }
  }

  static void compare(SplittableRandom random, int reads, FSDataInputStream file, FileChannel original) throws IOException {
    byte[] got = new byte[4096], expected = new byte[4096];
    long size = original.size();
    for (int i = 0; i < reads; i++) {
      long offset = random.nextLong(size - got.length);
      file.readFully(offset, got);
      original.read(ByteBuffer.wrap(expected), offset);
      if (!Arrays.equals(got, expected)) throw new IOException("the bytes at " + offset + " are wrong");
    }
  }
}
