"""Fits the problems of sklearn_test.go, read as JSON, and prints the numbers of each model."""
import json
import sys

import numpy as np
from sklearn.cluster import KMeans
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge


def fit(Kind, X, Y, L2, NoIntercept, Centres):
    x, y, intercept = np.array(X), np.array(Y), not NoIntercept
    if Kind == "kmeans":
        return KMeans(len(Centres), init=np.array(Centres), n_init=1, tol=0).fit(x).cluster_centers_.ravel()
    # These change nothing but the solver's accuracy.
    mean, scale = 0, 1
    if intercept:
        mean = x.mean(axis=0)
    if L2 == 0:
        scale = x.std(axis=0)
    if Kind == "logistic":
        c = 1 / (L2 * len(x)) if L2 else np.inf
        model = LogisticRegression(C=c, fit_intercept=intercept, solver="newton-cholesky", tol=1e-12)
    else:
        model = Ridge(L2 * len(x), fit_intercept=intercept, solver="svd") if L2 else LinearRegression(fit_intercept=intercept)
    model.fit((x - mean) / scale, y)
    weights = model.coef_.ravel() / scale
    return np.append(np.ravel(model.intercept_) - np.sum(weights * mean), weights)


json.dump([fit(**problem).tolist() for problem in json.load(sys.stdin)], sys.stdout)
