BEGIN TRANSACTION;
CREATE TABLE lagotto_calls (
    at DOUBLE NOT NULL,
    owner TEXT NOT NULL,
    project TEXT NOT NULL,
    endpoint TEXT NOT NULL,
    depth TEXT,
    seconds DOUBLE NOT NULL,
    credits BIGINT NOT NULL,
    request_id TEXT NOT NULL
);
INSERT INTO "lagotto_calls" VALUES(1.79908261073435306546e+09,'66ad6e33b384727e','','search','basic',0.873,1,'c5d3c77b-d4d6-4f32-91c3-8460ee2cad84');
INSERT INTO "lagotto_calls" VALUES(1.79908261075592279436e+09,'85fca7c4d0944f6b','','search','basic',0.001,1,'f3a49175-b4d6-4c18-879f-0ab28ef09a45');
INSERT INTO "lagotto_calls" VALUES(1.79908261326937937742e+09,'3d493ba59b1493b9','','search','advanced',0.021,2,'061886db-8867-4fbc-a41f-b5dd22fda355');
INSERT INTO "lagotto_calls" VALUES(1.79908261327923774718e+09,'3d493ba59b1493b9','','extract','basic',0.002,1,'bba09cca-182b-4a0b-b319-b189c17df2cc');
INSERT INTO "lagotto_calls" VALUES(1.79908262051737308498e+09,'3d493ba59b1493b9','mini','research','mini',4.607,6,'130cc38c-467b-47c9-8323-eaf88bf6bf2b');
INSERT INTO "lagotto_calls" VALUES(1.79908262134671616556e+09,'3d493ba59b1493b9','pro','research','pro',0.291,15,'40e9f168-c122-493b-9729-58a88db6f1d9');
INSERT INTO "lagotto_calls" VALUES(1.79908262210547733304e+09,'3d493ba59b1493b9','cut-short','research','mini',0.218,6,'20ed6ddd-cff1-4e74-9463-a7ec77dd0eb0');
INSERT INTO "lagotto_calls" VALUES(1.79908262284799718854e+09,'3d493ba59b1493b9','digest','research','mini',0.227,4,'2810cb17-5e6b-4f09-a724-b6d212162def');
INSERT INTO "lagotto_calls" VALUES(1.79908262397144174575e+09,'3d493ba59b1493b9','object','research','mini',0.283,6,'f208077e-56b3-4dca-a211-73c8c0f2c98b');
INSERT INTO "lagotto_calls" VALUES(1.7990826247014231682e+09,'3d493ba59b1493b9','misfit','research','mini',0.324,6,'b84834e1-0fb5-4132-a4c5-d56f63a49d1f');
INSERT INTO "lagotto_calls" VALUES(1.79908262711330866811e+09,'3d493ba59b1493b9','after-6','research','mini',0.342,6,'46de51fa-4d87-492d-947e-76e92d127987');
CREATE TABLE lagotto_credits (
    month TEXT NOT NULL,
    owner TEXT NOT NULL,
    project TEXT NOT NULL,
    endpoint TEXT NOT NULL,
    credits BIGINT NOT NULL,
    PRIMARY KEY (month, owner, project, endpoint)
);
INSERT INTO "lagotto_credits" VALUES('2027-01','66ad6e33b384727e','','search',1);
INSERT INTO "lagotto_credits" VALUES('2027-01','85fca7c4d0944f6b','','search',1);
INSERT INTO "lagotto_credits" VALUES('2027-01','3d493ba59b1493b9','','extract',1);
INSERT INTO "lagotto_credits" VALUES('2027-01','3d493ba59b1493b9','','search',2);
INSERT INTO "lagotto_credits" VALUES('2027-01','3d493ba59b1493b9','mini','research',6);
INSERT INTO "lagotto_credits" VALUES('2027-01','3d493ba59b1493b9','pro','research',15);
INSERT INTO "lagotto_credits" VALUES('2027-01','3d493ba59b1493b9','cut-short','research',6);
INSERT INTO "lagotto_credits" VALUES('2027-01','3d493ba59b1493b9','digest','research',4);
INSERT INTO "lagotto_credits" VALUES('2027-01','3d493ba59b1493b9','object','research',6);
INSERT INTO "lagotto_credits" VALUES('2027-01','3d493ba59b1493b9','misfit','research',6);
INSERT INTO "lagotto_credits" VALUES('2027-01','3d493ba59b1493b9','after-6','research',6);
CREATE TABLE lagotto_feedback (
    id TEXT NOT NULL,
    at DOUBLE NOT NULL,
    owner TEXT NOT NULL,
    body TEXT NOT NULL,
    PRIMARY KEY (id)
);
INSERT INTO "lagotto_feedback" VALUES('d06efdfc-4014-485b-848e-19a09b4e8faa',1.79908261329743170741e+09,'3d493ba59b1493b9','{"request_id": "061886db-8867-4fbc-a41f-b5dd22fda355", "comment": "Tr\u00e8s bien; 100% ''good''"}');
CREATE TABLE lagotto_keys (
    hash TEXT NOT NULL,
    name TEXT NOT NULL,
    rate_limit TEXT,
    monthly_credits BIGINT,
    created DOUBLE NOT NULL,
    revoked DOUBLE,
    PRIMARY KEY (hash)
);
INSERT INTO "lagotto_keys" VALUES('3d493ba59b1493b99efba06eaf5a87ab51045bbe1b06f1521542e31d257d4ebb','ann','100000/minute',5000,1.79908259722743582727e+09,NULL);
INSERT INTO "lagotto_keys" VALUES('66ad6e33b384727e11580c303a8bb0903359e1916ce9dc22ecd74d51d6451bc3','revoked',NULL,NULL,1.7990825998363339901e+09,1.79908261278670191765e+09);
INSERT INTO "lagotto_keys" VALUES('85fca7c4d0944f6b08a2d8426937a705baae5a847a92e1ae6eb3e5b48c0980b5','spent',NULL,1,1.79908260186402153965e+09,NULL);
INSERT INTO "lagotto_keys" VALUES('b7411d7b6a060d5b438c460dbbfbc839eba82de40b1156957d3cd3cca7527aff','slow','2/day',NULL,1.79908260361497569085e+09,NULL);
CREATE TABLE lagotto_version (
    version_num VARCHAR(32) NOT NULL,
    CONSTRAINT lagotto_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "lagotto_version" VALUES('0001');
CREATE UNIQUE INDEX lagotto_keys_by_name ON lagotto_keys (name) WHERE revoked IS NULL;
CREATE INDEX lagotto_calls_by_owner ON lagotto_calls (owner, at);
CREATE INDEX lagotto_calls_by_time ON lagotto_calls (at);
CREATE INDEX lagotto_feedback_by_time ON lagotto_feedback (at);
COMMIT;
