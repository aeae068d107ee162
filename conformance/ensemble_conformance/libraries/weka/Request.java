import java.io.IOException;
import java.io.StringReader;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import weka.classifiers.Classifier;
import weka.core.Instance;
import weka.core.Instances;

/** A request, and its data as Weka takes it. */
class Request {
    interface RowFunction<T> {
        T apply(Instance row) throws Exception;
    }

    private final Map<?, ?> fields;

    Request(Object message) {
        fields = (Map<?, ?>) message;
    }

    /** The field as a JSON value, or null. */
    Object get(String name) {
        return fields.get(name);
    }

    double getNumber(String name, double defaultValue) {
        return get(name) instanceof Number number ? number.doubleValue() : defaultValue;
    }

    List<?> getList(String name) {
        return get(name) instanceof List<?> list ? list : List.of();
    }

    /** The number of classes, or 0 for regression. */
    int getClassCount() {
        boolean classifies = List.of("adaboost", "logitboost", "stacking_c").contains(get("algorithm"));
        return (int) getNumber("classes", classifies ? 2 : 0);
    }

    /** Train the model, first on the previous case if there is one. */
    void train(Classifier model) throws Exception {
        if (get("previous") != null) {
            new Request(get("previous")).train(model);
        }
        model.buildClassifier(getTrainingData());
    }

    Instances getTrainingData() throws IOException {
        Instances data = createInstances(getList("X"));
        List<?> y = getList("y");
        List<?> weights = getList("sample_weight");
        for (int i = 0; i < y.size(); i++) {
            data.instance(i).setClassValue(((Number) y.get(i)).doubleValue());
            data.instance(i).setWeight(weights.isEmpty() ? 1 : ((Number) weights.get(i)).doubleValue());
        }
        return data;
    }

    /** The rows to score, without their targets: those of X, then those of X_query. */
    Instances getRows() throws IOException {
        List<Object> rows = new ArrayList<>(getList("X"));
        rows.addAll(getList("X_query"));
        return createInstances(rows);
    }

    static <T> List<T> mapRows(Instances rows, RowFunction<T> function) throws Exception {
        List<T> values = new ArrayList<>();
        for (int i = 0; i < rows.numInstances(); i++) {
            values.add(function.apply(rows.instance(i)));
        }
        return values;
    }

    /** What the model's own calls return, as fields of a reply. */
    Map<String, Object> computeOutputs(Classifier model) throws Exception {
        Instances rows = getRows();
        List<Double> predictions = mapRows(rows, model::classifyInstance);
        if (getClassCount() == 0) {
            return Map.of("predictions", predictions);
        }
        List<double[]> p = mapRows(rows, model::distributionForInstance);
        Object probabilities = getClassCount() > 2 ? p : p.stream().map(row -> row[1]).toList();
        return Map.of("predictions", predictions, "probabilities", probabilities);
    }

    /** ARFF is the one way to make instances that all releases share. It keeps every bit. */
    private Instances createInstances(List<?> rows) throws IOException {
        int columns = ((List<?>) rows.get(0)).size();
        var arff = new StringBuilder("@relation case\n");
        for (int j = 0; j < columns; j++) {
            arff.append("@attribute x" + j + " numeric\n");
        }
        String labels = IntStream.range(0, getClassCount())
            .mapToObj(String::valueOf)
            .collect(Collectors.joining(",", "{", "}"));
        arff.append("@attribute y " + (getClassCount() > 0 ? labels : "numeric") + "\n@data\n");
        for (Object row : rows) {
            ((List<?>) row).forEach(value -> arff.append(value).append(','));
            arff.append("?\n");
        }
        var data = new Instances(new StringReader(arff.toString()));
        data.setClassIndex(columns);
        for (int k = 0; k < getList("labels").size(); k++) {
            // The suffix keeps a new name apart from the indices that are still to be renamed.
            data.renameAttributeValue(columns, k, getList("labels").get(k) + "'");
        }
        return data;
    }
}
