apiVersion: v2
name: brasa
description: A Brasa cluster, with store nodes on volumes and compute nodes that scale with the waiting tasks
type: application
version: 0.1.0
kubeVersion: ">=1.27.0-0"
