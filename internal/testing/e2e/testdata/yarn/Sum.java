import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;

/** Prints the running sum of the numbers up to 100. */
public class Sum {
    public static void main(String[] args) throws Exception {
        StreamExecutionEnvironment flink = StreamExecutionEnvironment.getExecutionEnvironment();
        flink.fromSequence(1, 100).keyBy(number -> 0).reduce(Long::sum).print("sum");
        flink.execute("sum");
    }
}
