"""Many runs from one template."""
