"""Signs the card on standard input with a2a-sdk 0.3. Arguments: the algorithm and a PEM private key."""

import sys

from a2a.types import AgentCard
from a2a.utils.signing import create_agent_card_signer

algorithm, key = sys.argv[1:]
sign = create_agent_card_signer(key, {"alg": algorithm, "kid": "k", "jku": None, "typ": "JOSE"})
sys.stdout.write(
    sign(AgentCard.model_validate_json(sys.stdin.read())).model_dump_json(exclude_none=True)
)
