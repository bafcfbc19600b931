import static org.apache.spark.sql.functions.col;
import static org.apache.spark.sql.functions.explode;
import static org.apache.spark.sql.functions.split;

import org.apache.spark.sql.SparkSession;

/** Counts words several times in one session, printing the seconds of each: SparkWordCount IN OUT ROUNDS. */
public class SparkWordCount {
  public static void main(String[] args) {
    String partitions = String.valueOf(Runtime.getRuntime().availableProcessors());
    SparkSession spark = SparkSession.builder().config("spark.sql.shuffle.partitions", partitions).getOrCreate();
    for (int round = 0; round < Integer.parseInt(args[2]); round++) {
      long start = System.nanoTime();
      spark.read().text(args[0])
          .select(explode(split(col("value"), " ")).as("w")).where("w != ''").groupBy("w").count()
          .sortWithinPartitions("w").selectExpr("concat(w, '\t', count)")
          .write().mode("overwrite").text(args[1]);
      System.out.println("seconds " + (System.nanoTime() - start) / 1e9);
    }
    spark.stop();
  }
}
