import java.lang.reflect.Field;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import weka.core.Version;

/** One of Weka's ensembles. The same source compiles against Weka 3.6 and against later releases. */
interface Algorithm {
    boolean WEKA_3_6 = Version.MAJOR == 3 && Version.MINOR <= 6;

    /** Its entries in the hello: none, if this release lacks it. */
    List<Map<String, Object>> listOffers();

    /** The reply to a fit request, without the id. */
    Map<String, Object> fit(Request request) throws Exception;

    static Map<String, Object> mergeMaps(Map<String, ?> base, Map<String, ?> changes) {
        Map<String, Object> merged = new HashMap<>(base);
        merged.putAll(changes);
        return merged;
    }

    /** Weka keeps its rounds in protected fields. */
    static Object readField(Object model, String name) throws ReflectiveOperationException {
        for (Class<?> type = model.getClass(); type != null; type = type.getSuperclass()) {
            for (Field field : type.getDeclaredFields()) {
                if (field.getName().equals(name)) {
                    field.setAccessible(true);
                    return field.get(model);
                }
            }
        }
        throw new NoSuchFieldException(name);
    }
}
