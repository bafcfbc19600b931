import java.io.DataInputStream;
import java.io.IOException;
import java.util.EnumSet;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.*;
import org.apache.hadoop.hdfs.DistributedFileSystem;
import org.apache.hadoop.hdfs.client.HdfsDataOutputStream;
import org.apache.hadoop.hdfs.protocol.DatanodeInfo;
import org.apache.hadoop.hdfs.protocol.HdfsConstants;
import org.apache.hadoop.io.IOUtils;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.ipc.RemoteException;
import org.apache.hadoop.security.UserGroupInformation;
import org.apache.hadoop.security.token.Token;

/** Does one thing with Hadoop's Java client for each argument, for test/interop. Files get their bytes from standard input. */
public class Steps {
  static final int BLOCK_SIZE = 1 << 20;

  static DistributedFileSystem fs;
  static FSDataOutputStream out;

  public static void main(String[] steps) throws Exception {
    fs = (DistributedFileSystem) FileSystem.get(new Configuration());
    for (String step : steps) {
      take(step);
    }
    System.out.flush();
    Runtime.getRuntime().halt(0); // leaves an open file open, as a crash would
  }

  static void take(String step) throws Exception {
    String[] words = step.split(" ");
    String rest = step.substring(step.indexOf(' ') + 1);
    switch (words[0]) {
      case "create":
        out = fs.create(new Path(rest), false, 4096, (short) 3, BLOCK_SIZE);
        break;
      case "append":
        out = fs.append(new Path(rest));
        break;
      case "write":
        byte[] data = new byte[Integer.parseInt(rest)];
        new DataInputStream(System.in).readFully(data);
        out.write(data);
        break;
      case "flush":
        out.hflush();
        break;
      case "sync":
        ((HdfsDataOutputStream) out).hsync(EnumSet.of(HdfsDataOutputStream.SyncFlag.UPDATE_LENGTH));
        break;
      case "close":
        out.close();
        break;
      case "cat":
        IOUtils.copyBytes(fs.open(new Path(rest)), System.out, 4096, false);
        break;
      case "read": // PATH OFFSET LENGTH
        byte[] part = new byte[Integer.parseInt(words[3])];
        fs.open(new Path(words[1])).readFully(Long.parseLong(words[2]), part);
        System.out.write(part);
        break;
      case "list":
        for (FileStatus file : fs.listStatus(new Path(rest))) {
          System.out.println(file.getPath().getName() + " " + file.getLen());
        }
        break;
      case "blocks":
        for (RemoteIterator<LocatedFileStatus> files = fs.listLocatedStatus(new Path(rest)); files.hasNext(); ) {
          for (BlockLocation block : files.next().getBlockLocations()) {
            System.out.println(block.getOffset() + "+" + block.getLength() + " x" + block.getHosts().length);
          }
        }
        break;
      case "nearest": // prints the address of the datanode that a reader asks first
        System.out.print(fs.getFileBlockLocations(new Path(rest), 0, 1)[0].getNames()[0]);
        break;
      case "truncate": // PATH LENGTH
        System.out.println(fs.truncate(new Path(words[1]), Long.parseLong(words[2])));
        break;
      case "recover":
        System.out.println(fs.recoverLease(new Path(rest)));
        break;
      case "quota": // PATH NAMES
        fs.setQuota(new Path(words[1]), Long.parseLong(words[2]), Long.MAX_VALUE);
        break;
      case "safemode":
        System.out.println(fs.setSafeMode(HdfsConstants.SafeModeAction.valueOf("SAFEMODE_" + rest)));
        break;
      case "datanodes":
        for (DatanodeInfo node : fs.getDataNodeStats(HdfsConstants.DatanodeReportType.valueOf(rest))) {
          System.out.println(node.getNetworkLocation() + " " + node.getDfsUsed() + " " + node.isDecommissionInProgress());
        }
        break;
      case "acl":
        fs.getAclStatus(new Path(rest));
        break;
      case "token": // with any token, a client opens its connections with SASL
        UserGroupInformation.getCurrentUser().addToken(new Token<>(new byte[1], new byte[1], new Text("kind"), new Text("service")));
        break;
      case "refused": // prints the exception of the step that follows
        try {
          take(rest);
        } catch (IOException e) {
          System.out.println((e instanceof RemoteException ? ((RemoteException) e).getClassName() : e.getClass().getName()).replaceAll(".*\\.", ""));
        }
        break;
      case "run":
        System.out.flush();
        ProcessBuilder script = new ProcessBuilder("bash", "-c", "exec </dev/null; " + rest);
        if (script.inheritIO().start().waitFor() != 0) {
          throw new IOException(rest + " has failed");
        }
        break;
      default:
        throw new IllegalArgumentException(step);
    }
  }
}
