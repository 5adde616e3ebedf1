// Package deploy tests the ways of running a cluster in production, with the real command and real
// cluster managers: rolling restarts, the Helm chart, Slurm, and several hosts with S3.
//
// All but the first need BRASA_SOAK=1, root and their programs. Their servers run in network
// namespaces from which no link leads out.
package deploy
