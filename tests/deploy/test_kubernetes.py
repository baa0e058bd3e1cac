"""Each overlay, put to a real kube-apiserver."""

import json
from functools import partial

import pytest
import yaml

from pathotyper.errors import PathotyperError
from tests.support.manifests import OVERLAYS, ROOT, attempt, of_kind, overlay, tools
from tests.support.servers import HOST, Server, free_port

DRY_RUN = "apply", "--dry-run=server", "--validate=strict", "--warnings-as-errors", "-f-"
ACCOUNT = {
    "apiVersion": "v1",
    "kind": "ServiceAccount",
    "metadata": {"name": "default", "namespace": "pathotyper"},
}
CUSTOM_KINDS = {
    "ScaledObject": "keda.sh/v1alpha1",
    "HTTPRoute": "gateway.networking.k8s.io/v1",
    "PodMonitor": "monitoring.coreos.com/v1",
}


def definition(kind, api_version):
    """It makes the kind known, and checks nothing within `spec`."""
    (group, version), plural = api_version.split("/"), f"{kind.lower()}s"
    return yaml.safe_load(f"""
    apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata:
      name: {plural}.{group}
      annotations:
        api-approved.kubernetes.io: unapproved
    spec:
      group: {group}
      scope: Namespaced
      names: {{kind: {kind}, plural: {plural}}}
      versions:
        - name: {version}
          served: true
          storage: true
          schema:
            openAPIV3Schema: {{type: object, x-kubernetes-preserve-unknown-fields: true}}
    """)


class ApiServer(Server):
    def kubectl(self, *arguments, objects=()):
        return attempt(
            "kubectl",
            f"--server=https://{HOST}:{self.port}",
            f"--certificate-authority={self.folder}/certificates/apiserver.crt",
            f"--token={self.password}",
            *arguments,
            input="\n".join(map(json.dumps, objects)),
            env=self.environment,
        )

    def _prepare(self):
        (self.folder / "tokens").write_text(f"{self.password},tests,1,system:masters\n")
        self._run("openssl", "genrsa", "-out", "accounts.key")

    def _commands(self):
        clients, peers = (f"http://{HOST}:{free_port()}" for _ in range(2))
        etcd = f"""etcd --listen-client-urls={clients} --advertise-client-urls={clients}
            --listen-peer-urls={peers} --initial-advertise-peer-urls={peers}
            --initial-cluster=default={peers}"""
        api = f"""kube-apiserver --etcd-servers={clients} --secure-port={self.port}
            --bind-address={HOST} --advertise-address={HOST} --endpoint-reconciler-type=none
            --cert-dir=certificates --token-auth-file=tokens --authorization-mode=RBAC
            --service-account-issuer=tests --service-account-key-file=accounts.key
            --service-account-signing-key-file=accounts.key"""
        return [etcd.split(), api.split()]

    def _probe(self):
        if self.kubectl("get", "--raw=/readyz").returncode:
            raise PathotyperError("Not ready.")


@pytest.fixture(scope="module")
def dry_run():
    with ApiServer(tools()) as server:
        # A dry run makes no namespace, and no controller runs here to make the account.
        first = [of_kind("production", "Namespace")["pathotyper"], ACCOUNT]
        first += [definition(*each) for each in CUSTOM_KINDS.items()]
        for done in (
            server.kubectl("apply", "-f-", objects=first),
            server.kubectl("wait", "--for=condition=Established", "crd", "--all"),
        ):
            assert done.returncode == 0, done.stderr
        yield partial(server.kubectl, *DRY_RUN)


def pods(name):
    """The profile is enforced on pods; for their templates it only warns."""
    for key, workload in of_kind(name, "Deployment", "StatefulSet", "Job").items():
        spec = json.loads(json.dumps(workload["spec"]["template"]["spec"]))
        for claim in workload["spec"].get("volumeClaimTemplates", ()):
            volume = claim["metadata"] | {"persistentVolumeClaim": {"claimName": key}}
            spec.setdefault("volumes", []).append(volume)
        metadata = {"name": key, "namespace": workload["metadata"]["namespace"]}
        yield {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}


@pytest.mark.parametrize("name", OVERLAYS)
def test_overlay_and_its_pods_are_admitted(dry_run, name):
    objects = [*overlay(name), *pods(name)]
    done = dry_run(objects=objects)
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("(server dry run)") == len(objects)


def test_ingress_is_admitted_and_opens_the_paths_that_the_route_does(dry_run):
    ingress = yaml.safe_load((ROOT / "k8s/overlays/production/ingress.yaml").read_text())
    assert (done := dry_run(objects=[ingress])).returncode == 0, done.stderr
    (rule,) = of_kind("production", "HTTPRoute")["api"]["spec"]["rules"]
    paths = {each["path"] for each in ingress["spec"]["rules"][0]["http"]["paths"]}
    assert paths == {each["path"]["value"] for each in rule["matches"]}
    assert {"type": "PathPrefix", "value": "/"} not in [each["path"] for each in rule["matches"]]


def test_the_namespace_refuses_a_pod_outside_the_restricted_profile(dry_run):
    pod = next(pods("production"))
    del pod["spec"]["securityContext"]["seccompProfile"]
    assert "Forbidden" in (refusal := dry_run(objects=[pod]).stderr)
    assert 'violates PodSecurity "restricted' in refusal
