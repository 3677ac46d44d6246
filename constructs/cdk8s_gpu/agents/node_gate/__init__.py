"""The Node Readiness Controller, whose rules keep new pods off GPU nodes that are new or faulty."""
