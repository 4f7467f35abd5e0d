# `make docs` builds the manual into site/. Any warning, such as a broken link, fails the build.
site_name: inturn
site_description: A durable job queue for Python, in your own SQL database
strict: true
hooks:
  - scripts/site_pages.py

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false  # The theme's fonts would come from another host.
  features:
    - content.code.copy
    - navigation.footer
    - navigation.sections
    - search.highlight
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
    - media: "(prefers-color-scheme: dark)"
      scheme: slate

extra_css:
  - site.css

markdown_extensions:
  - pymdownx.highlight:
      pygments_lang_class: true
  - pymdownx.superfences
  - toc:
      permalink: true
      # Headings get the anchors that they have in the repository.
      slugify: !!python/object/apply:pymdownx.slugs.slugify {kwds: {case: lower}}

nav:
  - Start:
      - Overview: README.md
      - tutorial.md
      - objects.md
      - recipes.md
      - guarantees.md
      - choosing.md
      - coming-from.md
      - glossary.md
  - Write jobs:
      - python.md
      - payloads.md
      - retries.md
      - debounce.md
      - Chains and groups: dependencies.md
      - batches.md
      - Tenants and priority: tenants.md
      - flow-control.md
      - schedules.md
      - progress.md
      - isolation.md
      - testing.md
      - integrations.md
  - Other languages:
      - sql.md
      - http.md
      - zeebe.md
  - Operate:
      - workers.md
      - Connecting: connections.md
      - deploy.md
      - upgrading.md
      - runbook.md
      - finding.md
      - cli.md
      - dashboard.md
      - Monitoring: monitoring.md
      - failures.md
      - performance.md
  - Examples:
      - All examples: examples/README.md
      - Ledger: examples/ledger/README.md
      - Webhooks: examples/webhooks/README.md
      - Monitoring events: examples/monitoring/README.md
      - Django: examples/django_bank/README.md
      - SQLAlchemy: examples/sqlalchemy_orders/README.md
      - FastAPI: examples/fastapi_reports/README.md
  - The project:
      - CHANGELOG.md
      - architecture.md
      - CONTRIBUTING.md
