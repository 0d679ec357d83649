--liquibase formatted sql

--changeset cistern:1
create table by_liquibase as select current_user who;
