import java.util.List;
import java.util.Map;
import weka.classifiers.Classifier;
import weka.classifiers.Evaluation;
import weka.classifiers.meta.AdaBoostM1;
import weka.core.Instances;

/** AdaBoostM1 on stumps. For K classes it is not SAMME, so only two are offered. */
class AdaBoost implements Algorithm {
    public List<Map<String, Object>> listOffers() {
        return List.of(Map.of(
            "algorithm", "adaboost",
            "estimator", "AdaBoostM1",
            "sample_weight", true,
            "labels", true,
            "refit", true,
            "conventions", Map.of("split", "entropy", "probability", "logistic", "lone_learner", "own")));
    }

    public Map<String, Object> fit(Request request) throws Exception {
        var model = new AdaBoostM1();
        model.setNumIterations((int) request.getNumber("rounds", 1));
        request.train(model);

        var stumps = (Classifier[]) Algorithm.readField(model, "m_Classifiers");
        var alphas = ((double[]) Algorithm.readField(model, "m_Betas")).clone();
        int rounds = (int) Algorithm.readField(model, "m_NumIterationsPerformed");
        // A first stump that seems perfect decides alone, though its stored weight is 0.
        if (alphas[0] == 0 && computeErrorRate(model, request.getTrainingData()) < 0.25) {
            alphas[0] = Double.POSITIVE_INFINITY;
        }

        Instances rows = request.getRows();
        var scores = new double[rounds + 1][rows.numInstances()];
        for (int m = 0; m < rounds; m++) {
            for (int i = 0; i < rows.numInstances(); i++) {
                double vote = 2 * stumps[m].classifyInstance(rows.instance(i)) - 1;
                scores[m + 1][i] = scores[m][i] + alphas[m] * vote;
            }
        }
        return Algorithm.mergeMaps(request.computeOutputs(model), Map.of("scores", scores));
    }

    private static double computeErrorRate(Classifier model, Instances data) throws Exception {
        var evaluation = new Evaluation(data);
        evaluation.evaluateModel(model, data);
        return evaluation.errorRate();
    }
}
