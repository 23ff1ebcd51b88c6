"""The program of a download process. A request names a model, which is installed in the cache."""

from lagotto.ranking.install import install
from lagotto.ranking.models import MODELS
from lagotto.runtime.child import ParentConnection


def main() -> None:
    parent = ParentConnection()
    models = {model.name: model for model in MODELS}
    parent.serve(str, lambda name: str(install(models[name], None, parent.report_progress)))


if __name__ == "__main__":
    main()
