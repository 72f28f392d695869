from slackwater.model.functions import Function

OWL_BENCHMARK: tuple[Function, ...] = ()
