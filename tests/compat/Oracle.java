import java.io.*;
import java.util.*;
import org.apache.hadoop.io.*;
import org.apache.hadoop.mapred.JobConf;
import org.apache.hadoop.mapred.lib.*;
import org.apache.hadoop.mapreduce.lib.aggregate.*;

/** Answers questions about Hadoop's own classes. A line is KIND, then fields in hex. */
public class Oracle {
  public static void main(String[] args) throws Exception {
    var in = new BufferedReader(new InputStreamReader(System.in));
    for (String line; (line = in.readLine()) != null; ) {
      String[] words = line.split(" ", -1);
      var fields = new ArrayList<Text>();
      for (int i = 1; i < words.length; i++) fields.add(new Text(HexFormat.of().parseHex(words[i])));
      String option = fields.remove(0).toString(), separator = fields.remove(0).toString();
      var conf = new JobConf(false);
      conf.set("mapreduce.map.output.key.field.separator", separator);
      var out = new StringJoiner(" ");
      if (words[0].equals("hash")) {
        for (Text key : fields) out.add("" + new HashPartitioner<>().getPartition(key, null, 997));
      } else if (words[0].equals("partition")) {
        if (!option.isEmpty()) conf.setKeyFieldPartitionerOptions(option);
        var partitioner = new KeyFieldBasedPartitioner<Text, Text>();
        partitioner.configure(conf);
        for (Text key : fields) out.add("" + partitioner.getPartition(key, null, 997));
      } else if (words[0].equals("compare")) {
        conf.setKeyFieldComparatorOptions(option);
        var comparator = new KeyFieldBasedComparator<Text, Text>();
        comparator.configure(conf);
        for (Text one : fields) {
          for (Text other : fields) {
            byte[] a = WritableUtils.toByteArray(one), b = WritableUtils.toByteArray(other);
            int lengthA = one.getLength() + 1, lengthB = other.getLength() + 1;
            out.add("" + Integer.signum(comparator.compare(a, 0, lengthA, b, 0, lengthB)));
          }
        }
      } else {
        var aggregator = ValueAggregatorBaseDescriptor.generateValueAggregator(option, Long.MAX_VALUE);
        for (Text value : fields) aggregator.addNextValue(value);
        out.add(aggregator.getReport());
      }
      System.out.println(out);
    }
  }
}
