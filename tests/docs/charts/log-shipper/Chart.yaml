apiVersion: v2
name: log-shipper
description: The chart that docs/own-agent.md renders.
version: 1.0.0
