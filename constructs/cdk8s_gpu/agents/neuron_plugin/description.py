"""The facts of the Neuron device plugin."""

from cdk8s_gpu.analysis.descriptions import Job, Resource, Right
from cdk8s_gpu.analysis.inventory import Description, Program
from cdk8s_gpu.model.hardware import aws_types
from cdk8s_gpu.model.vendors import NEURON

INSTANCE_TYPES = (
    *aws_types("inf1", "1 2 6 24"),
    *aws_types("inf2", "1 8 24 48"),
    *aws_types("inf2e", "32"),
    *aws_types("trn1", "2 32"),
    *aws_types("trn1n", "32"),
    *aws_types("trn2", "3 48"),
    *aws_types("trn2u trn3 trn3n trn3s-es", "48"),
    *aws_types("trn3en", "24"),
    *NEURON.hyperpod_types,
)

RIGHTS = (
    Right("", "nodes", "get list watch"),
    Right("", "nodes/status", "patch update"),
    # The pinned release's chart always grants this, and the plugin's source is closed. Early releases do without.
    Right("", "nodes/proxy", "get list", spare="get list"),
    Right("", "pods", "get list watch patch update"),
    Right("", "events", "create patch"),
)

PLUGIN = Program(
    title="Neuron plugin",
    job=Job.PLUGIN,
    needs="neuron",
    provides=(NEURON.resource,),
    resources=lambda *_: [Resource(NEURON.resource, every_gpu=True), Resource("aws.amazon.com/neuroncore")],
    image="public.ecr.aws/neuron/neuron-device-plugin:2.32.0.0",
    image_names=("neuron-device-plugin",),
    instance_types_prop="extra_instance_types",
    rights=lambda objects, workload: RIGHTS,
)
AGENT = Description(programs=(PLUGIN,))
