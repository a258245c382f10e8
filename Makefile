.PHONY: demo build deb test lint bench

demo: build
	target/release/lanecost compare examples/saxpy.c --core znver4 --trip 7 --trip 1000 --trip 1..32
	@echo
	@echo "For the dashboard, run target/release/lanecost serve and open http://127.0.0.1:7878"

build:
	scripts/install-packages.sh build
	cargo build --release --locked

deb: build
	scripts/package.sh target/release/lanecost

test:
	scripts/install-packages.sh test
	$(MAKE) lint
	cargo test --workspace --locked --no-fail-fast
	npm --prefix web test
	LANECOST_TEST_DATABASE=postgres npm --prefix web test

lint: web/node_modules
	cargo fmt --all --check
	cargo clippy --workspace --all-targets --locked -- -D warnings
	scripts/check-licences.sh
	npm --prefix web run lint

bench: build web/node_modules
	scripts/install-packages.sh bench
	cargo bench --locked --bench speed --bench service --bench scale
	scripts/plugin-benchmark.sh

web/node_modules: web/package-lock.json
	npm --prefix web ci
	touch $@
