"""The topics, on Kafka or in memory, behind one interface. Delivery is at least once."""

from gatewatch_services.bus.interface import Bus, BusError, Consumer, Partition, Position, Producer, Record
from gatewatch_services.bus.memory import MemoryBus

__all__ = ["Bus", "BusError", "Consumer", "MemoryBus", "Partition", "Position", "Producer", "Record"]
