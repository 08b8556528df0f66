"""Signs the card on standard input with a2a-sdk 1.x. Arguments: the algorithm and a PEM private key."""

import json
import sys

from a2a.types import AgentCard
from a2a.utils.signing import create_agent_card_signer
from google.protobuf.json_format import MessageToDict, Parse

algorithm, key = sys.argv[1:]
sign = create_agent_card_signer(key, {"alg": algorithm, "kid": "k", "jku": None, "typ": "JOSE"})
json.dump(MessageToDict(sign(Parse(sys.stdin.read(), AgentCard()))), sys.stdout)
