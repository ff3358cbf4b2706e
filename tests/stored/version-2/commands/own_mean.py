import numpy as np


class OwnMean:
    def fit(self, bags, y):
        self.classes_ = np.unique(y)
        self.cut_ = float(np.mean([bag.max() for bag in bags]))
        return self

    def decision_function(self, bags):
        return np.array([np.nanmax(bag) for bag in bags]) - self.cut_

    def predict(self, bags):
        return self.classes_[(self.decision_function(bags) > 0).astype(int)]
