create table by_flyway as select current_user who;
