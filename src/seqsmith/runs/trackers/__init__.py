"""MLflow and TensorBoard. A process of its own copies a run's folder to each, so that neither can hold training up."""
