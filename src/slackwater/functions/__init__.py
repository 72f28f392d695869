"""The serverless platform: requests, sandboxes and VMs, and the policies that pack them."""
