"""Writes the agent's OpenTelemetry spans as OTLP JSON, as a collector's file exporter would in service.

pip install pydantic-ai-slim opentelemetry-sdk opentelemetry-exporter-otlp-proto-common
python examples/framework/record_spans.py spans.json
steelyard import spans.json --out recorded.jsonl
"""

import sys
from pathlib import Path

from google.protobuf.json_format import MessageToJson
from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from pydantic_ai import InstrumentationSettings
from refund_agent import agent

exporter, provider = InMemorySpanExporter(), TracerProvider()
provider.add_span_processor(SimpleSpanProcessor(exporter))
agent.instrument = InstrumentationSettings(tracer_provider=provider)

for query in ("请给订单 7 退款。", "Refund order 99."):
    agent.run_sync(query)

Path(sys.argv[1]).write_text(MessageToJson(encode_spans(exporter.get_finished_spans())), encoding="utf-8")
