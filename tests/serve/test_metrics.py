from prometheus_client.parser import text_string_to_metric_families

from pyrec.serve.cluster.partition import Status
from pyrec.serve.experiment.counts import Summary
from pyrec.serve.http.metrics import Metrics

COUNTERS = "feedback", "clicks", "snapshots", "snapshot_failures", "refits"


def status(opened, count):
    facts = {"opened": opened, "users": 7, "experiment": Summary(), **dict.fromkeys(COUNTERS, count)}
    return Status(**dict.fromkeys(Status.__struct_fields__, 0) | facts)


def test_counters_never_fall_when_a_shard_is_slow_restarts_or_answers_out_of_turn():
    metrics = Metrics(None)
    for second, total in (status(1, 5), 15), (None, 15), (status(1, 4), 15), (status(2, 1), 16), (status(1, 6), 17):
        families = text_string_to_metric_families(metrics.render([status(0, 10), second]).decode())
        values = {family.name.removeprefix("pyrec_"): family.samples[0].value for family in families if family.samples}
        assert [values[name] for name in COUNTERS] == [total] * len(COUNTERS)
        assert (values["users"], values["parts_ready"]) == (14, 2 if second else 1)
