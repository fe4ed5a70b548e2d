-- Written from the migrations by `python -m slicewise.db.write_schema`. Do not edit.

CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL,
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);

CREATE TABLE bulk (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
	digest VARCHAR NOT NULL,
	info JSON NOT NULL
);

CREATE TABLE dataset (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
	created_at DATETIME NOT NULL,
	name VARCHAR NOT NULL,
	task VARCHAR NOT NULL, origins JSON DEFAULT '[]' NOT NULL, former_names JSON DEFAULT '[]' NOT NULL,
	CONSTRAINT uq_dataset_name UNIQUE (name)
);

CREATE TABLE job (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
	created_at DATETIME NOT NULL,
	kind VARCHAR NOT NULL,
	request JSON NOT NULL,
	status VARCHAR NOT NULL,
	progress FLOAT NOT NULL,
	message VARCHAR NOT NULL,
	result JSON NOT NULL,
	heartbeat_at DATETIME NOT NULL
);

CREATE TABLE model (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
	created_at DATETIME NOT NULL,
	name VARCHAR NOT NULL,
	description VARCHAR NOT NULL,
	attributes JSON NOT NULL,
	threshold FLOAT,
	archived BOOLEAN NOT NULL, origins JSON DEFAULT '[]' NOT NULL,
	CONSTRAINT uq_model_name UNIQUE (name)
);

CREATE TABLE chunk (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
	bulk_id INTEGER NOT NULL,
	frame VARCHAR NOT NULL,
	position INTEGER NOT NULL,
	parquet BLOB NOT NULL,
	crc32 INTEGER NOT NULL,
	CONSTRAINT fk_chunk_bulk_id FOREIGN KEY(bulk_id) REFERENCES bulk (id),
	CONSTRAINT uq_chunk_bulk_id_frame_position UNIQUE (bulk_id, frame, position)
);

CREATE TABLE dataset_version (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
	created_at DATETIME NOT NULL,
	dataset_id INTEGER NOT NULL,
	version INTEGER NOT NULL,
	samples INTEGER NOT NULL,
	bulk_id INTEGER NOT NULL,
	files JSON NOT NULL,
	CONSTRAINT fk_dataset_version_bulk_id FOREIGN KEY(bulk_id) REFERENCES bulk (id),
	CONSTRAINT fk_dataset_version_dataset_id FOREIGN KEY(dataset_id) REFERENCES dataset (id),
	CONSTRAINT uq_dataset_version_dataset_id_version UNIQUE (dataset_id, version)
);

CREATE TABLE inference_revision (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
	created_at DATETIME NOT NULL,
	model_id INTEGER NOT NULL,
	dataset_id INTEGER NOT NULL,
	revision INTEGER NOT NULL,
	samples INTEGER NOT NULL,
	bulk_id INTEGER NOT NULL,
	files JSON NOT NULL,
	CONSTRAINT fk_inference_revision_bulk_id FOREIGN KEY(bulk_id) REFERENCES bulk (id),
	CONSTRAINT fk_inference_revision_dataset_id FOREIGN KEY(dataset_id) REFERENCES dataset (id),
	CONSTRAINT fk_inference_revision_model_id FOREIGN KEY(model_id) REFERENCES model (id),
	CONSTRAINT uq_inference_revision_model_id_dataset_id_revision UNIQUE (model_id, dataset_id, revision)
);

CREATE TABLE test_case (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
	created_at DATETIME NOT NULL,
	dataset_id INTEGER NOT NULL,
	name VARCHAR NOT NULL,
	version INTEGER NOT NULL,
	condition JSON NOT NULL,
	description VARCHAR NOT NULL,
	dataset_version INTEGER,
	CONSTRAINT fk_test_case_dataset_id FOREIGN KEY(dataset_id) REFERENCES dataset (id),
	CONSTRAINT uq_test_case_dataset_id_name_version UNIQUE (dataset_id, name, version)
);

CREATE TABLE test_suite (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
	created_at DATETIME NOT NULL,
	dataset_id INTEGER NOT NULL,
	name VARCHAR NOT NULL,
	version INTEGER NOT NULL,
	rules JSON NOT NULL,
	description VARCHAR NOT NULL,
	CONSTRAINT fk_test_suite_dataset_id FOREIGN KEY(dataset_id) REFERENCES dataset (id),
	CONSTRAINT uq_test_suite_dataset_id_name_version UNIQUE (dataset_id, name, version)
);

CREATE TABLE test_suite_case (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
	suite_id INTEGER NOT NULL,
	case_id INTEGER NOT NULL,
	position INTEGER NOT NULL,
	must_pass BOOLEAN NOT NULL,
	CONSTRAINT fk_test_suite_case_case_id FOREIGN KEY(case_id) REFERENCES test_case (id),
	CONSTRAINT fk_test_suite_case_suite_id FOREIGN KEY(suite_id) REFERENCES test_suite (id),
	CONSTRAINT uq_test_suite_case_suite_id_position UNIQUE (suite_id, position)
);

CREATE TABLE label_flag (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
	created_at DATETIME NOT NULL,
	dataset_id INTEGER NOT NULL,
	sample VARCHAR NOT NULL,
	object VARCHAR NOT NULL,
	note VARCHAR NOT NULL,
	CONSTRAINT fk_label_flag_dataset_id FOREIGN KEY(dataset_id) REFERENCES dataset (id),
	CONSTRAINT uq_label_flag_dataset_id_sample_object UNIQUE (dataset_id, sample, object)
);

CREATE TABLE mirror (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
	created_at DATETIME NOT NULL,
	prefix VARCHAR NOT NULL,
	folder VARCHAR,
	CONSTRAINT uq_mirror_prefix UNIQUE (prefix)
);

CREATE TABLE run (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
	created_at DATETIME NOT NULL,
	model_id INTEGER NOT NULL,
	suite_id INTEGER NOT NULL,
	outcomes_id INTEGER NOT NULL,
	options JSON NOT NULL,
	samples INTEGER NOT NULL,
	missing INTEGER NOT NULL,
	metrics JSON NOT NULL,
	CONSTRAINT fk_run_model_id FOREIGN KEY(model_id) REFERENCES model (id),
	CONSTRAINT fk_run_outcomes_id FOREIGN KEY(outcomes_id) REFERENCES outcomes (id),
	CONSTRAINT fk_run_suite_id FOREIGN KEY(suite_id) REFERENCES test_suite (id)
);

CREATE INDEX ix_run_model_id ON run (model_id);

CREATE INDEX ix_run_suite_id ON run (suite_id);

CREATE TABLE image_measures (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
	dataset_version_id INTEGER NOT NULL,
	bulk_id INTEGER NOT NULL,
	CONSTRAINT fk_image_measures_bulk_id FOREIGN KEY(bulk_id) REFERENCES bulk (id),
	CONSTRAINT fk_image_measures_dataset_version_id FOREIGN KEY(dataset_version_id) REFERENCES dataset_version (id),
	CONSTRAINT uq_image_measures_dataset_version_id UNIQUE (dataset_version_id)
);

CREATE TABLE decision (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
	created_at DATETIME NOT NULL,
	dataset_id INTEGER NOT NULL,
	baseline_id INTEGER,
	candidate_id INTEGER NOT NULL,
	action VARCHAR NOT NULL,
	reason VARCHAR NOT NULL,
	verdict VARCHAR NOT NULL,
	made_by VARCHAR NOT NULL,
	frozen JSON NOT NULL,
	CONSTRAINT fk_decision_baseline_id FOREIGN KEY(baseline_id) REFERENCES run (id),
	CONSTRAINT fk_decision_candidate_id FOREIGN KEY(candidate_id) REFERENCES run (id),
	CONSTRAINT fk_decision_dataset_id FOREIGN KEY(dataset_id) REFERENCES dataset (id)
);

CREATE TABLE milestone (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
	created_at DATETIME NOT NULL,
	dataset_id INTEGER NOT NULL,
	name VARCHAR NOT NULL,
	run_id INTEGER NOT NULL,
	CONSTRAINT fk_milestone_dataset_id FOREIGN KEY(dataset_id) REFERENCES dataset (id),
	CONSTRAINT fk_milestone_run_id FOREIGN KEY(run_id) REFERENCES run (id),
	CONSTRAINT uq_milestone_dataset_id_name UNIQUE (dataset_id, name)
);

CREATE TABLE answer (
	id INTEGER NOT NULL,
	model_id INTEGER NOT NULL,
	dataset_id INTEGER NOT NULL,
	"key" VARCHAR NOT NULL,
	answer VARCHAR,
	error VARCHAR,
	CONSTRAINT pk_answer PRIMARY KEY (id),
	CONSTRAINT fk_answer_dataset_id FOREIGN KEY(dataset_id) REFERENCES dataset (id),
	CONSTRAINT fk_answer_model_id FOREIGN KEY(model_id) REFERENCES model (id)
);

CREATE TABLE token (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
	created_at DATETIME NOT NULL,
	name VARCHAR NOT NULL,
	sha256 VARCHAR NOT NULL,
	revoked BOOLEAN NOT NULL,
	CONSTRAINT uq_token_name UNIQUE (name),
	CONSTRAINT uq_token_sha256 UNIQUE (sha256)
);

CREATE TABLE "outcomes" (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
	created_at DATETIME NOT NULL,
	dataset_version_id INTEGER NOT NULL,
	revision_id INTEGER NOT NULL,
	configuration VARCHAR NOT NULL,
	bulk_id INTEGER NOT NULL,
	method INTEGER DEFAULT '1' NOT NULL,
	CONSTRAINT fk_outcomes_bulk_id FOREIGN KEY(bulk_id) REFERENCES bulk (id),
	CONSTRAINT fk_outcomes_dataset_version_id FOREIGN KEY(dataset_version_id) REFERENCES dataset_version (id),
	CONSTRAINT fk_outcomes_revision_id FOREIGN KEY(revision_id) REFERENCES inference_revision (id),
	CONSTRAINT uq_outcomes_dataset_version_id_revision_id_configuration_method UNIQUE (dataset_version_id, revision_id, configuration, method)
);

INSERT INTO alembic_version VALUES ('0003');
