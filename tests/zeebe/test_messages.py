"""inturn's messages against the descriptors that pyzeebe ships, and the job key."""

import subprocess
import sys
from importlib import resources

import pytest
from google.protobuf.descriptor import FieldDescriptor
from google.protobuf.descriptor_pb2 import DescriptorProto, FileDescriptorSet
from pyzeebe.proto import gateway_pb2

from inturn._server.camunda.jobs import JobKey, job_key
from inturn._server.zeebe.messages import METHODS, SERVICE
from tests.support.processes import ROOT

ZEEBE = gateway_pb2.DESCRIPTOR.services_by_name["Gateway"]


def declared_fields(message):
    described = DescriptorProto()
    message.CopyToProto(described)
    return {field.name: field for field in described.field}


def assert_compatible(ours, theirs):
    their_fields = declared_fields(theirs)
    for name, field in declared_fields(ours).items():
        twin = their_fields[name]
        kind = FieldDescriptor.TYPE_INT32 if twin.type == FieldDescriptor.TYPE_ENUM else twin.type
        assert (field.number, field.type, field.label) == (twin.number, kind, twin.label), name
        if inner := ours.fields_by_name[name].message_type:
            assert_compatible(inner, theirs.fields_by_name[name].message_type)


@pytest.mark.parametrize("name", METHODS)
def test_every_field_matches_zeebes(name):
    ours, theirs = METHODS[name], ZEEBE.methods_by_name[name]
    assert ours.streams == theirs.server_streaming
    assert_compatible(ours.request.DESCRIPTOR, theirs.input_type)
    assert_compatible(ours.response.DESCRIPTOR, theirs.output_type)


def test_the_whole_file_is_read():
    assert ZEEBE.full_name == SERVICE
    assert len(METHODS) == 11
    assert len(METHODS["StreamActivatedJobs"].response.DESCRIPTOR.fields) == 13


def test_the_shipped_descriptor_set_is_that_of_the_proto_file(tmp_path):
    fresh = tmp_path / "jobs.binpb"
    subprocess.run([sys.executable, ROOT / "scripts/compile_proto.py", fresh], check=True)
    shipped = resources.files("inturn._server.zeebe") / "jobs.binpb"
    read = FileDescriptorSet.FromString
    assert read(shipped.read_bytes()) == read(fresh.read_bytes()), "Run scripts/compile_proto.py."


def test_a_key_names_its_activation_and_is_exact_in_javascript():
    key = job_key(2**36 - 1, 70_000)
    assert key < 2**53
    assert JobKey.parse(key).id == 2**36 - 1
    assert JobKey.parse(key).names(70_000)
    assert not JobKey.parse(key).names(70_001)
    assert JobKey.parse(2**36) is None
