import platform

import pytest

import paddle_signatures
from paddle_mlir import ops
from paddle_mlir.core.effects import Effect
from paddle_mlir.ops.arguments import CONVERTERS
from paddle_mlir.prims.host import HOST_FUNCTIONS, Store
from samples import ROOT

DEFINED = [name for name in ops.signatures() if ops.definition(name)]


def test_the_table_has_all_of_paddles_ops():
    assert sum(name.startswith("pd_op.") for name in ops.signatures()) == 1608


@pytest.mark.skipif(platform.machine() != "x86_64", reason="it calls into Paddle's x86-64 wheel")
def test_the_tables_are_what_paddles_wheel_reports():
    for name, text in paddle_signatures.tables().items():
        is_current = (ROOT / "dialects" / name).read_text() == text
        assert is_current, "run: python tools/paddle_signatures.py"


@pytest.mark.parametrize("name", DEFINED)
def test_a_definition_matches_its_signature(name):
    definition = ops.definition(name)
    operands, attributes = definition.parameters
    # An operand that is named by a keyword, such as `in`, gets an underscore.
    names = [each.name.removesuffix("_") for each in operands]
    assert names == [slot.name for slot in definition.signature.operands]
    assert all(each.annotation in CONVERTERS for each in operands)
    assert set(attributes) <= set(definition.signature.attributes)


# Lowered IR and saved models hold these names. Add to them, but never change or remove one.
HOST_FUNCTIONS_BY_EFFECT = {
    Effect.NONE: "append_rows cholesky_factors decay_per_class determinants distribute eigenvalues "
    "eigenvectors fft fft_of_real fft_to_real find_unique hermitian_eigenvalues "
    "hermitian_eigenvectors inverses join_complex least_squares legacy_kernel "
    "log_determinants lu_factors propose qr_factors singular_values "
    "singular_vectors solutions split_complex substitutions suppress_in_order "
    "suppress_per_class",
    Effect.LIST: "copy_list cut_items filled_items has_items join_items list_length new_list pop "
    "pop_item push read_item slice_list write_item",
    Effect.COLLECTIVE: "all_reduce all_reduce_rows broadcast c_allreduce_sum c_concat own_rank",
    Effect.RANDOM: "random_key",
    Effect.READS_FILE: "load_combine",
    Effect.MAY_FAIL: "assert_true",
}


def test_host_functions_keep_their_names():
    declared = {name: function.effects({}) for name, function in HOST_FUNCTIONS.items()}
    assert {name: each for name, each in declared.items() if each != Effect.FOREIGN} == {
        name: effect for effect, names in HOST_FUNCTIONS_BY_EFFECT.items() for name in names.split()
    }


@pytest.mark.parametrize("name", ["c_allreduce_sum", "c_concat", "recv_v2", "send_v2"])
def test_a_legacy_call_has_its_kernels_effects(name):
    assert HOST_FUNCTIONS["legacy_kernel"].effects({"kernel_name": name}) == Effect.COLLECTIVE


def test_an_op_declares_the_effects_that_its_signature_implies():
    for name in DEFINED:
        definition, effects = ops.definition(name), ops.facts(name).effects
        operands, attributes = definition.parameters
        if name.endswith("_grad") and not definition.is_opaque:
            continue
        assert ("ring_id" in attributes) == (Effect.COLLECTIVE in effects), name
        assert Effect.RANDOM in effects or "seed" not in attributes, name
        assert Effect.LIST in effects or Store not in [x.annotation for x in operands], name
