import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.mapreduce.Job;
import org.apache.hadoop.mapreduce.lib.input.FileInputFormat;
import org.apache.hadoop.mapreduce.lib.input.KeyValueTextInputFormat;
import org.apache.hadoop.mapreduce.lib.output.FileOutputFormat;
import org.apache.hadoop.mapreduce.lib.partition.InputSampler;
import org.apache.hadoop.mapreduce.lib.partition.TotalOrderPartitioner;
import org.apache.hadoop.util.GenericOptionsParser;

/** Sorts tab-separated lines by key, across reducers, with split points from a sample. */
public class Sort {
  public static void main(String[] arguments) throws Exception {
    var options = new GenericOptionsParser(new Configuration(), arguments);
    var job = Job.getInstance(options.getConfiguration());
    var output = options.getRemainingArgs()[1];
    job.setInputFormatClass(KeyValueTextInputFormat.class);
    job.setOutputKeyClass(Text.class);
    job.setOutputValueClass(Text.class);
    job.setPartitionerClass(TotalOrderPartitioner.class);
    FileInputFormat.addInputPath(job, new Path(options.getRemainingArgs()[0]));
    FileOutputFormat.setOutputPath(job, new Path(output));
    TotalOrderPartitioner.setPartitionFile(job.getConfiguration(), new Path(output + ".points"));
    InputSampler.writePartitionFile(job, new InputSampler.SplitSampler<Text, Text>(10_000, 10));
    System.exit(job.waitForCompletion(false) ? 0 : 1);
  }
}
