import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.io.IntWritable;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.mapreduce.Job;
import org.apache.hadoop.mapreduce.lib.input.FileInputFormat;
import org.apache.hadoop.mapreduce.lib.map.TokenCounterMapper;
import org.apache.hadoop.mapreduce.lib.output.FileOutputFormat;
import org.apache.hadoop.mapreduce.lib.reduce.IntSumReducer;
import org.apache.hadoop.util.GenericOptionsParser;

/** Counts words with Hadoop's own mapper and reducer, and the reducer as a combiner. */
public class WordCount {
  public static void main(String[] arguments) throws Exception {
    var options = new GenericOptionsParser(new Configuration(), arguments);
    var job = Job.getInstance(options.getConfiguration());
    job.setMapperClass(TokenCounterMapper.class);
    job.setCombinerClass(IntSumReducer.class);
    job.setReducerClass(IntSumReducer.class);
    job.setOutputKeyClass(Text.class);
    job.setOutputValueClass(IntWritable.class);
    FileInputFormat.addInputPath(job, new Path(options.getRemainingArgs()[0]));
    FileOutputFormat.setOutputPath(job, new Path(options.getRemainingArgs()[1]));
    System.exit(job.waitForCompletion(false) ? 0 : 1);
  }
}
