import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import weka.classifiers.Classifier;
import weka.classifiers.meta.LogitBoost;
import weka.core.Instances;

/** LogitBoost on stumps, for two classes and for K. After Weka 3.6, its clipping can be disabled. */
class Logit implements Algorithm {
    public List<Map<String, Object>> listOffers() {
        Map<String, Object> clipped = Map.of(
            "algorithm", "logitboost",
            "estimator", "LogitBoost",
            "sample_weight", true,
            "learning_rate", true,
            "labels", true,
            "refit", true,
            "conventions", Map.of("response_clip", 3, "clipped_weight", "rescaled"));
        Map<String, Object> unclipped = Algorithm.mergeMaps(
            clipped, Map.of("variant", "unclipped", "estimator", "LogitBoost -Z 1e300", "conventions", Map.of()));
        List<Map<String, Object>> offers = new ArrayList<>();
        for (var offer : WEKA_3_6 ? List.of(clipped) : List.of(clipped, unclipped)) {
            offers.add(offer);
            offers.add(Algorithm.mergeMaps(offer, Map.of("multiclass", true)));
        }
        return offers;
    }

    public Map<String, Object> fit(Request request) throws Exception {
        var model = new LogitBoost();
        model.setNumIterations((int) request.getNumber("rounds", 1));
        model.setShrinkage(request.getNumber("learning_rate", 1));
        if ("unclipped".equals(request.get("variant"))) {
            LogitBoost.class.getMethod("setZMax", double.class).invoke(model, 1e300);
        }
        request.train(model);

        int classes = request.getClassCount();
        double[][][] fits = computeStumpValues(model, request.getRows(), classes);
        var scores = new double[fits.length + 1][fits[0].length][classes];
        for (int m = 0; m < fits.length; m++) {
            for (int i = 0; i < fits[m].length; i++) {
                double mean = Arrays.stream(fits[m][i]).sum() / classes;
                for (int k = 0; k < classes; k++) {
                    double step = model.getShrinkage() * (fits[m][i][k] - mean);
                    scores[m + 1][i][k] = scores[m][i][k] + step * (classes - 1) / classes;
                }
            }
        }
        Map<String, Object> rounds = classes > 2
            ? Map.of("scores", scores, "learners", fits)
            : Map.of("scores", Arrays.stream(scores).map(Logit::selectClassOne).toList());
        return Algorithm.mergeMaps(request.computeOutputs(model), rounds);
    }

    /** Each stump's value, by round, row and class. */
    private static double[][][] computeStumpValues(LogitBoost model, Instances rows, int classes) throws Exception {
        Classifier[][] stumps = model.classifiers();
        var fits = new double[WEKA_3_6 ? stumps[0].length : stumps.length][rows.numInstances()][classes];
        for (int m = 0; m < fits.length; m++) {
            for (int i = 0; i < rows.numInstances(); i++) {
                for (int k = 0; k < classes; k++) {
                    // For two classes, later releases grow one stump and negate it.
                    Classifier stump = WEKA_3_6 ? stumps[k][m] : stumps[m][k];
                    fits[m][i][k] = stump == null ? -fits[m][i][0] : stump.distributionForInstance(rows.instance(i))[0];
                }
            }
        }
        return fits;
    }

    private static double[] selectClassOne(double[][] stage) {
        return Arrays.stream(stage).mapToDouble(row -> row[1]).toArray();
    }
}
