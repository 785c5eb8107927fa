import java.io.*;
import java.nio.charset.StandardCharsets;
import java.util.*;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FSDataOutputStream;
import org.apache.hadoop.fs.FsShell;
import org.apache.hadoop.fs.LocalFileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.io.*;
import org.apache.hadoop.mapreduce.Job;
import org.apache.hadoop.mapreduce.lib.input.FileInputFormat;
import org.apache.hadoop.mapreduce.lib.map.TokenCounterMapper;
import org.apache.hadoop.mapreduce.lib.output.FileOutputFormat;
import org.apache.hadoop.mapreduce.lib.reduce.IntSumReducer;
import org.apache.hadoop.util.Progressable;
import org.apache.hadoop.util.ToolRunner;

/** Answers each line "stdin,program,argument..." with "code,stdout,stderr". Texts are in hex. */
class Driver {
  static final Configuration DEFAULTS = new Configuration();

  /** Hadoop's local file system, without the checksum files that keep it from appending. */
  public static class PlainFileSystem extends LocalFileSystem {
    public PlainFileSystem() {
      super.setWriteChecksum(false);
    }

    @Override
    public void setWriteChecksum(boolean unused) {}

    @Override
    public FSDataOutputStream append(Path path, int bufferSize, Progressable progress)
        throws IOException {
      return getRawFileSystem().append(path, bufferSize, progress);
    }
  }

  public static void main(String[] unused) throws Exception {
    var requests = new BufferedReader(new InputStreamReader(System.in));
    var replies = System.out;
    var hex = HexFormat.of();
    DEFAULTS.setClassLoader(Driver.class.getClassLoader());
    DEFAULTS.set("fs.file.impl", PlainFileSystem.class.getName());
    for (String line; (line = requests.readLine()) != null; ) {
      var fields = Arrays.stream(line.split(",", -1)).map(hex::parseHex).toList();
      var words = fields.stream().map(f -> new String(f, StandardCharsets.UTF_8)).toList();
      var arguments = words.subList(2, words.size()).toArray(String[]::new);
      var out = new ByteArrayOutputStream();
      var err = new ByteArrayOutputStream();
      System.setIn(new ByteArrayInputStream(fields.get(0)));
      System.setOut(new PrintStream(out, true, StandardCharsets.UTF_8));
      System.setErr(new PrintStream(err, true, StandardCharsets.UTF_8));
      int code;
      try {
        code = words.get(1).equals("fs") ? shell(arguments) : countWords(arguments);
      } catch (Exception failure) {
        failure.printStackTrace();
        code = 99;
      }
      replies.println(
          code + "," + hex.formatHex(out.toByteArray()) + "," + hex.formatHex(err.toByteArray()));
    }
  }

  static int shell(String[] arguments) throws Exception {
    return ToolRunner.run(new Configuration(DEFAULTS), new FsShell(), arguments);
  }

  static int countWords(String[] arguments) throws Exception {
    var job = Job.getInstance();
    job.getConfiguration().set("hadoop.tmp.dir", System.getProperty("java.io.tmpdir"));
    job.getConfiguration().set("mapreduce.jobtracker.staging.root.dir", "${hadoop.tmp.dir}/jobs");
    job.getConfiguration().setInt("mapreduce.client.completion.pollinterval", 50);
    job.setMapperClass(TokenCounterMapper.class);
    job.setCombinerClass(IntSumReducer.class);
    job.setReducerClass(IntSumReducer.class);
    job.setOutputKeyClass(Text.class);
    job.setOutputValueClass(IntWritable.class);
    FileInputFormat.addInputPath(job, new Path(arguments[0]));
    FileOutputFormat.setOutputPath(job, new Path(arguments[1]));
    return job.waitForCompletion(false) ? 0 : 1;
  }
}
