// Package deploy tests the ways of running a cluster in production, with the real command and real
// cluster managers: rolling restarts, the Helm chart, Slurm, and several hosts with S3.
//
// They need BRASA_SOAK=1, and all but the first also root and their programs. Those run in network
// namespaces from which no link leads out.
package deploy
