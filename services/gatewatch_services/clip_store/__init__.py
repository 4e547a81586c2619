"""What windowing keeps for others: each camera's recent infrared, and its tracks for a successor."""

from gatewatch_services.clip_store.interface import ClipStore
from gatewatch_services.clip_store.memory import MemoryClipStore

__all__ = ["ClipStore", "MemoryClipStore"]
