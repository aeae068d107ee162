import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import weka.core.Version;

/** Weka as a subject: one JSON request a line on standard input, and one reply a line. */
public class Driver {
    static final Map<String, Algorithm> ALGORITHMS = Map.of(
        "adaboost", new AdaBoost(),
        "gradient_boosting", new Additive(),
        "logitboost", new Logit(),
        "stacking_c", new Stacked());

    public static void main(String[] arguments) throws Exception {
        // Whatever Weka prints belongs in the log.
        PrintStream replies = System.out;
        System.setOut(System.err);
        var requests = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        for (String line; (line = requests.readLine()) != null; ) {
            var request = new Request(Json.read(line));
            Map<String, Object> reply = new HashMap<>(handleRequest(request));
            reply.put("id", request.get("id"));
            replies.println(Json.write(reply));
            replies.flush();
        }
    }

    static Map<String, Object> handleRequest(Request request) {
        try {
            return request.get("op").equals("hello")
                ? buildHello()
                : ALGORITHMS.get(request.get("algorithm")).fit(request);
        } catch (Exception error) {
            return Map.of("error", error.toString());
        }
    }

    static Map<String, Object> buildHello() {
        List<Map<String, Object>> offers = ALGORITHMS.keySet().stream().sorted()
            .flatMap(name -> ALGORITHMS.get(name).listOffers().stream())
            .toList();
        return Map.of("protocol", 1, "name", "weka", "version", Version.VERSION, "algorithms", offers);
    }
}
