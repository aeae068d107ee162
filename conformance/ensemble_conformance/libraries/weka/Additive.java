import java.util.Arrays;
import java.util.List;
import java.util.Map;
import weka.classifiers.Classifier;
import weka.classifiers.functions.SimpleLinearRegression;
import weka.classifiers.meta.AdditiveRegression;
import weka.classifiers.trees.DecisionStump;
import weka.core.Instances;

/** AdditiveRegression: squared loss, on stumps or on one column's line. */
class Additive implements Algorithm {
    public List<Map<String, Object>> listOffers() {
        Map<String, Object> stumps = Map.of(
            "algorithm", "gradient_boosting",
            "loss", "squared",
            "estimator", "AdditiveRegression",
            "sample_weight", true,
            "refit", true,
            "conventions", Map.of("min_improvement", 1e-6));
        return List.of(stumps, Algorithm.mergeMaps(stumps, Map.of("learner", "linear")));
    }

    public Map<String, Object> fit(Request request) throws Exception {
        var model = new AdditiveRegression();
        boolean linear = "linear".equals(request.get("learner"));
        model.setClassifier(linear ? new SimpleLinearRegression() : new DecisionStump());
        model.setNumIterations((int) request.getNumber("rounds", 1));
        model.setShrinkage(request.getNumber("learning_rate", 1));
        request.train(model);

        Instances rows = request.getRows();
        Object stored = Algorithm.readField(model, "m_Classifiers");
        List<?> learners = WEKA_3_6 ? Arrays.asList((Classifier[]) stored) : (List<?>) stored;
        double initialScore = WEKA_3_6
            ? ((Classifier) Algorithm.readField(model, "m_zeroR")).classifyInstance(rows.instance(0))
            : (double) Algorithm.readField(model, "m_InitialPrediction");

        var scores = new double[(int) model.measureNumIterations() + 1][rows.numInstances()];
        Arrays.fill(scores[0], initialScore);
        for (int m = 1; m < scores.length; m++) {
            var learner = (Classifier) learners.get(m - 1);
            for (int i = 0; i < rows.numInstances(); i++) {
                double step = model.getShrinkage() * learner.classifyInstance(rows.instance(i));
                scores[m][i] = scores[m - 1][i] + step;
            }
        }
        return Algorithm.mergeMaps(request.computeOutputs(model), Map.of("scores", scores));
    }
}
