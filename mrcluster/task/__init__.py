"""Runs one task: plan, map or reduce. It knows neither RPC nor the scheduler."""
