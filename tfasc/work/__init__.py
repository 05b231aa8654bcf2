"""Tasks, worker pools, the cluster and progress. It knows nothing of audio."""
