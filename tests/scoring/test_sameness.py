from bayesbench.bench.scoring.sameness import same_checksums

# The radiata pine model under PyMC 6.3 and 6.5.
OLD = [-13.748068115473085, -307.34091545275044, 8425.090876898634]
NEW = [-13.748068666462814, -307.34091526705953, 8425.090876898634]


def test_an_upgrade_of_pymc_changes_no_model():
    assert same_checksums(OLD, NEW)


def test_a_slight_change_of_the_data_or_of_a_scalar_does():
    assert not same_checksums(OLD, [OLD[0], OLD[1] + 1e-4, OLD[2]])
    assert not same_checksums([0, 0, 1e-6], [0, 0, 2e-6])
