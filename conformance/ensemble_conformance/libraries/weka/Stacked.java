import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import weka.classifiers.Classifier;
import weka.classifiers.functions.LinearRegression;
import weka.classifiers.meta.Stacking;
import weka.classifiers.rules.ZeroR;
import weka.core.Instance;
import weka.core.Instances;
import weka.core.Utils;

/** StackingC, which only Weka 3.6 has, on learners that record what they are given. */
class Stacked implements Algorithm {
    // Weka copies its learners by serializing them, so the records cannot live in the learners.
    private static final List<RecordingLearner> FITS = new ArrayList<>();
    private static final List<Combiner> COMBINERS = new ArrayList<>();

    public List<Map<String, Object>> listOffers() {
        Map<String, Object> binary = Map.of(
            "algorithm", "stacking_c", "learner", "recording", "estimator", "StackingC");
        return WEKA_3_6 ? List.of(binary, Algorithm.mergeMaps(binary, Map.of("multiclass", true))) : List.of();
    }

    public Map<String, Object> fit(Request request) throws Exception {
        FITS.clear();
        COMBINERS.clear();
        var learners = new Classifier[(int) request.getNumber("rounds", 1)];
        Arrays.setAll(learners, j -> new RecordingLearner(j, null));
        var options = new Request(request.get("options") == null ? Map.of() : request.get("options"));
        var model = (Stacking) Class.forName("weka.classifiers.meta.StackingC").getConstructor().newInstance();
        var combiner = new Combiner();
        combiner.setOptions(((LinearRegression) model.getMetaClassifier()).getOptions());
        model.setMetaClassifier(combiner);
        model.setClassifiers(learners);
        model.setNumFolds((int) options.getNumber("folds", 2));
        model.setSeed((int) options.getNumber("seed", 0));
        request.train(model);

        Instances rows = request.getRows();
        Map<String, Object> outputs = request.computeOutputs(model);
        List<Object> fits = new ArrayList<>();
        List<Object> combiners = new ArrayList<>();
        for (RecordingLearner fit : FITS) {
            fits.add(fit.buildRecord(rows));
        }
        for (Combiner fitted : COMBINERS) {
            combiners.add(fitted.buildRecord(rows.numInstances()));
        }
        return Algorithm.mergeMaps(outputs, Map.of("details", Map.of("fits", fits, "combiners", combiners)));
    }

    private static List<Double> getFeatures(Instance row) {
        List<Double> values = new ArrayList<>(Arrays.stream(row.toDoubleArray()).boxed().toList());
        values.remove(row.classIndex());
        return values;
    }

    private static Map<String, Object> getTargets(Instances data) throws Exception {
        return Map.of(
            "y", Request.mapRows(data, Instance::classValue), "weights", Request.mapRows(data, Instance::weight));
    }

    /** A smoother in which every training row counts. ZeroR is a base class that all releases have. */
    static class RecordingLearner extends ZeroR {
        private final int number;
        private Instances data;

        RecordingLearner(int number, Instances data) {
            this.number = number;
            this.data = data;
        }

        public void buildClassifier(Instances training) {
            data = new Instances(training);
            FITS.add(new RecordingLearner(number, data));
        }

        public double[] distributionForInstance(Instance row) {
            var shares = new double[data.numClasses()];
            for (int i = 0; i < data.numInstances(); i++) {
                double distance = 0;
                for (int j = 0; j < data.classIndex(); j++) {
                    distance += Math.abs(row.value(j) - data.instance(i).value(j));
                }
                shares[(int) data.instance(i).classValue()] += 1 / (1.0 / (1 + number) + distance);
            }
            Utils.normalize(shares);
            return shares;
        }

        Map<String, Object> buildRecord(Instances rows) throws Exception {
            List<List<Double>> all = Request.mapRows(rows, Stacked::getFeatures);
            return Algorithm.mergeMaps(getTargets(data), Map.of(
                "learner", number,
                "rows", Request.mapRows(data, row -> all.indexOf(getFeatures(row))),
                "outputs", Request.mapRows(rows, this::distributionForInstance)));
        }
    }

    static class Combiner extends LinearRegression {
        private final List<Object> inputs = new ArrayList<>();
        private final List<Object> outputs = new ArrayList<>();
        private Instances data;

        public void buildClassifier(Instances training) throws Exception {
            data = new Instances(training);
            COMBINERS.add(this);
            super.buildClassifier(training);
        }

        public double classifyInstance(Instance row) throws Exception {
            double output = super.classifyInstance(row);
            inputs.add(getFeatures(row));
            outputs.add(output);
            return output;
        }

        /** Its training data, and its inputs and outputs in the last pass over the rows. */
        Map<String, Object> buildRecord(int rows) throws Exception {
            return Algorithm.mergeMaps(getTargets(data), Map.of(
                "X", Request.mapRows(data, Stacked::getFeatures),
                "asked", inputs.subList(inputs.size() - rows, inputs.size()),
                "outputs", outputs.subList(inputs.size() - rows, inputs.size())));
        }
    }
}
