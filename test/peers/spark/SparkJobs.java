import static org.apache.spark.sql.functions.col;
import static org.apache.spark.sql.functions.explode;
import static org.apache.spark.sql.functions.split;
import static org.apache.spark.sql.functions.substring_index;

import org.apache.hadoop.fs.Path;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;

/** Runs a job several times in one session: SparkJobs wordcount|sort IN OUT ROUNDS URI... Each round prints the seconds for each URI. */
public class SparkJobs {
  static Dataset<Row> countWords(Dataset<Row> lines) {
    return lines.select(explode(split(col("value"), " ")).as("w")).where("w != ''").groupBy("w").count()
        .sortWithinPartitions("w").selectExpr("concat(w, '\t', count)");
  }

  public static void main(String[] args) throws Exception {
    String partitions = String.valueOf(Runtime.getRuntime().availableProcessors());
    SparkSession spark = SparkSession.builder().config("spark.sql.shuffle.partitions", partitions).getOrCreate();
    String[] seconds = new String[args.length - 4];
    for (int round = 0; round < Integer.parseInt(args[3]); round++) {
      for (int turn = 0; turn < seconds.length; turn++) {
        int system = (round + turn) % seconds.length; // whichever goes later finds the JVM warmer
        String uri = args[4 + system];
        Path out = new Path(uri + args[2]);
        out.getFileSystem(spark.sparkContext().hadoopConfiguration()).delete(out, true);
        new ProcessBuilder("sync").start().waitFor(); // or this turn would pay for what the last has left unsynced
        long start = System.nanoTime();
        Dataset<Row> lines = spark.read().text(uri + args[1]);
        Dataset<Row> result = args[0].equals("sort") ? lines.sort(substring_index(col("value"), "\t", 1)) : countWords(lines);
        result.write().text(out.toString());
        seconds[system] = String.valueOf((System.nanoTime() - start) / 1e9);
      }
      System.out.println("seconds " + String.join(" ", seconds));
    }
    spark.stop();
  }
}
