"""Another library's side of DLPack, for a GPU whose memory is really the host's."""

import ctypes

import numpy as np

_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def _device_of(capsule):
    return (ctypes.c_int32 * 2).from_address(_pointer(capsule, b"dltensor") + 8)


class Foreign:
    """A tensor that says that it is on a device, and offers nothing but DLPack."""

    def __init__(self, tensor, device):
        self._tensor, self._device, self.stream = tensor, device, None

    def __dlpack_device__(self):
        return self._device

    def __dlpack__(self, stream=None):
        self.stream, capsule = stream, self._tensor.__dlpack__()
        _device_of(capsule)[:] = self._device
        return capsule


def consumed(tensor):
    """What NumPy's own reader of DLPack finds in a tensor of the emulator."""
    capsule = tensor.__dlpack__()
    assert tuple(_device_of(capsule)) == tensor.__dlpack_device__()
    return np.from_dlpack(Foreign(tensor, (1, 0)))
