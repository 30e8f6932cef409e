"""The reader, on files in the format that rocprofv3's documentation shows. No GPU wrote them."""

import pytest

from fa4port.errors import Missing
from fa4port.profile import rocprof
from fa4port.profile.rocprof import Dispatch

TRACE = """\
"Kind","Agent_Id","Queue_Id","Stream_Id","Thread_Id","Dispatch_Id","Kernel_Id","Kernel_Name",\
"Correlation_Id","Start_Timestamp","End_Timestamp","LDS_Block_Size","Scratch_Size","VGPR_Count",\
"Accum_VGPR_Count","SGPR_Count","Workgroup_Size_X","Workgroup_Size_Y","Workgroup_Size_Z",\
"Grid_Size_X","Grid_Size_Y","Grid_Size_Z"
"KERNEL_DISPATCH","Agent 2",1,0,70,3,9,"void b<1, 2>(int)",3,900,950,0,0,8,0,16,64,1,1,64,1,1
"KERNEL_DISPATCH","Agent 2",1,0,70,1,4,"__amd_rocclr_copyBuffer.kd",1,10,20,0,0,8,0,16,64,1,1,64,1,1
"KERNEL_DISPATCH","Agent 2",1,0,70,2,8,"_Z1aPf.kd",2,100,400,4096,0,8,0,16,32,8,1,64,8,1
"""
OLDER_TRACE = """\
"Kind","Agent_Id","Queue_Id","Kernel_Id","Kernel_Name","Correlation_Id","Start_Timestamp",\
"End_Timestamp","Private_Segment_Size","Group_Segment_Size","Workgroup_Size_X","Workgroup_Size_Y",\
"Workgroup_Size_Z","Grid_Size_X","Grid_Size_Y","Grid_Size_Z"
"KERNEL_DISPATCH",1,7,8,"_Z1aPf.kd",2,100,400,0,4096,32,8,1,64,8,1
"""
COUNTERS = """\
"Correlation_Id","Dispatch_Id","Agent_Id","Queue_Id","Process_Id","Thread_Id","Grid_Size",\
"Kernel_Id","Kernel_Name","Workgroup_Size","LDS_Block_Size","Scratch_Size","VGPR_Count",\
"Accum_VGPR_Count","SGPR_Count","Counter_Name","Counter_Value","Start_Timestamp","End_Timestamp"
1,1,"Agent 2",1,70,70,512,8,"_Z1aPf.kd",256,0,0,8,0,16,"SQ_LDS_IDX_ACTIVE",640.000000,100,400
1,1,"Agent 2",1,70,70,512,8,"_Z1aPf.kd",256,0,0,8,0,16,"SQ_LDS_BANK_CONFLICT",0.00000000e+00,100,400
2,2,"Agent 2",1,70,70,512,8,"_Z1aPf.kd",256,0,0,8,0,16,"SQ_LDS_IDX_ACTIVE",60.000000,500,800
"""
FIRST = Dispatch(100, 400, "_Z1aPf", 256, 4096)


def folder_with(tmp_path, name, text):
    (tmp_path / "host").mkdir(exist_ok=True)
    (tmp_path / "host" / name).write_text(text)
    return tmp_path


def test_a_trace_is_sorted_and_lacks_the_runtimes_own_kernels(tmp_path):
    dispatches = rocprof.read_dispatches(folder_with(tmp_path, "70_kernel_trace.csv", TRACE))
    assert dispatches == [FIRST, Dispatch(900, 950, "void b<1, 2>(int)", 64, 0)]


@pytest.mark.parametrize("text", [OLDER_TRACE, OLDER_TRACE.upper().replace("_Z1APF.KD", "_Z1aPf")])
def test_other_releases_headings(tmp_path, text):
    assert rocprof.read_dispatches(folder_with(tmp_path, "7_kernel_trace.csv", text)) == [FIRST]


def test_counters_add_up_over_dispatches_and_processes(tmp_path):
    folder_with(tmp_path, "70_counter_collection.csv", COUNTERS)
    folder_with(tmp_path, "71_counter_collection.csv", COUNTERS)
    expected = {"_Z1aPf": {"SQ_LDS_IDX_ACTIVE": 1400, "SQ_LDS_BANK_CONFLICT": 0}}
    assert rocprof.read_counters(tmp_path) == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (TRACE[:-20], "line 4 of rocprofv3's 70_kernel_trace.csv: 14 fields under 22"),
        (TRACE.replace(",900,", ",soon,"), "line 2 .* 'soon'"),
        (TRACE.replace(",900,", ",999,"), "ends before it starts"),
        (TRACE.replace("End_Timestamp", "Stop"), "has no column 'end_timestamp'"),
    ],
    ids=["cut short", "no number", "backwards", "renamed"],
)
def test_a_damaged_trace_is_refused(tmp_path, text, message):
    with pytest.raises(Missing, match=message):
        rocprof.read_dispatches(folder_with(tmp_path, "70_kernel_trace.csv", text))


def test_overlapping_kernels_count_once_towards_gpu_use():
    spans = [(0, 40), (10, 20), (30, 50), (90, 100)]
    assert rocprof.busy_share([Dispatch(*span, "k", 64, 0) for span in spans]) == 0.6
    assert rocprof.busy_share([]) is None
