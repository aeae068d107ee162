import java.lang.reflect.Array;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.MatchResult;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** As much JSON as the protocol needs: Java has none of its own. Doubles keep every bit. */
class Json {
    private static final Pattern TOKEN = Pattern.compile("\"(?:[^\"\\\\]|\\\\.)*+\"|[\\[\\]{}]|[-+.\\w]+");
    private static final Pattern ESCAPE = Pattern.compile("\\\\u(....)|\\\\(.)");
    private static final Pattern UNSAFE = Pattern.compile("[^ -~]|[\"\\\\]");
    private static final Pattern INTEGER = Pattern.compile("0|-?[1-9]\\d{0,17}");

    /** Maps, lists, strings, numbers, booleans and null. The text must be valid JSON. */
    static Object read(String text) {
        Matcher tokens = TOKEN.matcher(text);
        return readValue(nextToken(tokens), tokens);
    }

    static String write(Object value) {
        if (value instanceof Map<?, ?> map) {
            return map.entrySet().stream()
                .map(entry -> write(entry.getKey()) + ":" + write(entry.getValue()))
                .collect(Collectors.joining(",", "{", "}"));
        }
        if (value instanceof List<?> list) {
            return list.stream().map(Json::write).collect(Collectors.joining(",", "[", "]"));
        }
        if (value != null && value.getClass().isArray()) {
            return write(IntStream.range(0, Array.getLength(value)).mapToObj(i -> Array.get(value, i)).toList());
        }
        if (value instanceof String || (value instanceof Double number && !Double.isFinite(number))) {
            return '"' + UNSAFE.matcher(value.toString()).replaceAll(Json::escapeMatch) + '"';
        }
        return String.valueOf(value);
    }

    private static Object readValue(String token, Matcher tokens) {
        switch (token) {
            case "{":
                Map<Object, Object> map = new HashMap<>();
                while (!(token = nextToken(tokens)).equals("}")) {
                    map.put(readValue(token, tokens), readValue(nextToken(tokens), tokens));
                }
                return map;
            case "[":
                List<Object> list = new ArrayList<>();
                while (!(token = nextToken(tokens)).equals("]")) {
                    list.add(readValue(token, tokens));
                }
                return list;
            case "null":
                return null;
            case "true", "false":
                return Boolean.valueOf(token);
            default:
                if (token.startsWith("\"")) {
                    return ESCAPE.matcher(token.substring(1, token.length() - 1)).replaceAll(Json::unescapeMatch);
                }
                return INTEGER.matcher(token).matches() ? (Object) Long.valueOf(token) : Double.valueOf(token);
        }
    }

    private static String nextToken(Matcher tokens) {
        tokens.find();
        return tokens.group();
    }

    private static String escapeMatch(MatchResult unsafe) {
        return unsafe.group().chars().mapToObj("\\\\u%04x"::formatted).collect(Collectors.joining());
    }

    private static String unescapeMatch(MatchResult escape) {
        char character = escape.group(1) != null
            ? (char) Integer.parseInt(escape.group(1), 16)
            : "\"\\/\b\f\n\r\t".charAt("\"\\/bfnrt".indexOf(escape.group(2)));
        return Matcher.quoteReplacement(String.valueOf(character));
    }
}
