language: python
# The project's virtual environment comes first if there is one, so that plain `cdk8s synth` needs no activation.
app: PATH=".venv/bin:$PATH" python -m apps
# The CLI empties this folder before the app starts. Given this name, the app updates dist/ and leaves a copy here.
output: build/copy-of-dist
imports:
  - constructs/cdk8s_gpu/agents/nfd/crds/nodefeaturerules.nfd.k8s-sigs.io.yaml
